add_layer(result FOLDERS . USES method_settings route dep::jansson)
