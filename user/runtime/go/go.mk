$(call objects_of,user/runtime/go/presenter): user/runtime/go/page.js
