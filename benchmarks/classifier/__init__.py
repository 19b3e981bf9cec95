"""Accuracy, speed and memory of the classifier, beside scikit-learn, fastText and river."""
