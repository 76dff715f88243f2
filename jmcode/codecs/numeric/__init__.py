"""The codec for arrays of integers and floats."""
