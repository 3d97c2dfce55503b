"""Joins the loop to one person's data. Programs, the commands, the page and HTTP all call `ReflexionSystem`."""
