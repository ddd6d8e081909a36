$(call objects_of,user/runtime/hotspot/rules): user/runtime/hotspot/mappings.rules
