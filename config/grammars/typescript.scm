; After ecmascript.scm.

(abstract_class_declaration name: (_) @name body: (_) @body) @define.class
(interface_declaration name: (_) @name body: (_) @body) @define.interface
(type_alias_declaration name: (_) @name value: (_) @body) @define.alias
(enum_declaration name: (_) @name body: (_) @body) @define.enum
(enum_body name: (_) @name @body @define.enumMember)
(enum_assignment name: (_) @name @body) @define.enumMember
(internal_module name: (_) @name body: (_) @body) @define.namespace
(module name: [(identifier) (nested_identifier)] @name body: (_) @body) @define.namespace
(function_signature name: (_) @name) @define.function
(method_signature ["get" "set"] name: (_) @name) @define.accessor
(method_signature name: (_) @name) @define.method
(abstract_method_signature name: (_) @name) @define.method
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @body) @define.method
(public_field_definition name: (_) @name @body) @define.field
(property_signature name: (_) @name @body) @define.field
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name @body) @define.field
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name @body) @define.field
(required_parameter pattern: (identifier) @name) @define.parameter
(optional_parameter pattern: (identifier) @name) @define.parameter
(type_parameter name: (_) @name) @define.typeParameter

(extends_clause value: [(identifier) (member_expression)] @base)
(extends_clause value: (call_expression arguments: (arguments [(identifier) (member_expression)] @base)))
(extends_type_clause type: (_) @base)
(implements_clause (_) @base)
(type_alias_declaration value: [(type_identifier) (generic_type) (nested_type_identifier)] @base)
(type_alias_declaration value: (intersection_type [(type_identifier) (generic_type) (nested_type_identifier)] @base))
[(type_arguments) (array_type) (tuple_type) (object_type) (type_query) (lookup_type) (index_type_query)] @nested
(formal_parameters) @nested
(nested_type_identifier name: (_) @member)
(lookup_type (literal_type (string (string_fragment) @quoted)))
(ambient_declaration) @wrapper
(ambient_declaration "global") @ambient
(module name: (string)) @ambient

(import_alias) @import
(import_alias . (identifier) @to (nested_identifier) @from)
(import_require_clause (identifier) @default.import source: (_) @module)
(export_statement "=" (identifier) @default.export)

(as_expression "as" @cast (predefined_type) @cast @_type (#eq? @_type "any"))
(variable_declarator type: (type_annotation (predefined_type) @_type) @cast value: (_) (#eq? @_type "any"))
(function_declaration return_type: (_) body: (_) @typed_body)
(method_definition return_type: (_) body: (_) @typed_body)
(arrow_function return_type: (_) body: (_) @typed_body)
