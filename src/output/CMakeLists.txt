add_layer(output FOLDERS . html USES run)
