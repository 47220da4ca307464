"""Interval arithmetic, boxes, and the interval interpreters of the bytecode."""
