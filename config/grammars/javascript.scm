; After ecmascript.scm.

(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @body) @define.method
(field_definition property: (_) @name @body) @define.field
(formal_parameters (identifier) @name @define.parameter)
(class_heritage [(identifier) (member_expression)] @base)
(class_heritage (call_expression arguments: (arguments [(identifier) (member_expression)] @base)))
(call_expression function: (identifier) @_load (#eq? @_load "require")) @modular
