"""What describes the items: tables, arrays and images."""
