(comment) @comment
((comment) @condition (#match? @condition "^//(go:build| \\+build) "))
[(interpreted_string_literal_content) (raw_string_literal_content) (rune_literal)] @string

(function_declaration name: (_) @name body: (_)? @body) @define.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name body: (_)? @body) @define.method
(type_spec name: (_) @name type: (struct_type) @body) @define.struct
(type_spec name: (_) @name type: (interface_type) @body) @define.interface
(type_spec name: (_) @name type: (_) @body) @define.class
(type_alias name: (_) @name type: (_) @body) @define.alias
(method_elem name: (_) @name) @define.method
(field_declaration name: (_) @name @body) @define.field
(const_spec (identifier) @name @body) @define.constant
(var_spec (identifier) @name @body) @define.variable
(short_var_declaration left: (expression_list (identifier) @name @body)) @define.variable
(range_clause left: (expression_list (identifier) @name @body @define.variable) ":=")
(type_switch_statement alias: (expression_list (identifier) @name @body @define.variable))
(parameter_declaration (identifier) @name) @define.parameter
(variadic_parameter_declaration name: (_) @name) @define.parameter
(type_parameter_declaration (identifier) @name) @define.typeParameter

(field_declaration !name type: (_) @base)
(interface_type (type_elem . (_) @base .))
(type_alias type: (_) @base)
[(type_declaration) (var_declaration) (const_declaration)] @wrapper
[(func_literal) (block)] @scope

(call_expression function: (_) @call)
(type_conversion_expression type: (generic_type) @call)
(selector_expression field: (_) @member)
(qualified_type name: (_) @member)
(keyed_element key: (literal_element (identifier) @key))
(label_name) @label
(import_declaration) @import
(import_spec name: (dot)) @wildcard
[(function_declaration body: (_) @typed_body) (method_declaration body: (_) @typed_body)]
