"""Tables, contrasts, predictions and checks that are computed from an estimate."""
