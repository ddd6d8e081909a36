$(BUILD)/user/classify/builtin.o $(BUILD)/sanitized/user/classify/builtin.o: user/classify/hotspot.rules
