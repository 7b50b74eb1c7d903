"""What class each record is expected to have, from records whose labels are believed."""
