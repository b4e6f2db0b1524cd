"""What the tests of the clients and agents share."""
