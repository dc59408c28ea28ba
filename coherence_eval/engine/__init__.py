"""Planning calls, executing them and scoring their replies."""
