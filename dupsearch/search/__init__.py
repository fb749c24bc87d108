"""Finds a vector's nearest texts with FAISS."""
