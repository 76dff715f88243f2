"""Transforms, which turn one stream into several streams, reversibly."""
