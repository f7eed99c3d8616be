"""Trends, topics, entities and the map, worked out from a deployment's topics when asked for.

Nothing here runs on the main path. Each module loads its libraries only once it has work to do.
"""
