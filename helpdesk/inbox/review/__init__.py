"""Work for quiet times: a blind sample, doubtful labels, and messages the model finds hard."""
