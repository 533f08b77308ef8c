"""The widgets in which a plan or a change is read and commented on."""
