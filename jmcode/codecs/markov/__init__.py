"""The modified Jeffreys mixture: state machines, model selection, the predictor and the codec."""
