"""The maths of topics, entities and the map."""
