"""Converts a darknet cfg and its weights to an ONNX model."""
