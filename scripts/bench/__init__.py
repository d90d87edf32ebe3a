"""python -m scripts.bench [SUITE ...]"""
