"""What operators see: metrics, the status page, reports and the terminal."""
