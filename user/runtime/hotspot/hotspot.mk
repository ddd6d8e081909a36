$(call objects_of,user/runtime/hotspot/rules): user/runtime/hotspot/mappings.rules
$(call objects_of,user/runtime/hotspot/presenter): user/runtime/hotspot/page.js
