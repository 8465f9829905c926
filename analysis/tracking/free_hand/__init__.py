"""The free-hand model: a Kalman filter followed by any linear hand."""
