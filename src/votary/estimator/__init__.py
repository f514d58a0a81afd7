"""The scikit-learn side: voters that are estimators."""
