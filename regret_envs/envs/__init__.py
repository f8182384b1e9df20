"""The Gymnasium and PettingZoo faces of the games. Importing this loads none of them."""
