"""A fitted VotingClassifier as an ONNX model."""
