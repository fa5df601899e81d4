; After c.scm.

(function_definition declarator: (_) @name [(default_method_clause) (delete_method_clause) (try_statement)] @body) @define.function
(function_definition declarator: (_) @name (pure_virtual_clause)) @define.function
(class_specifier name: (_) @name body: (_) @body) @define.class
(namespace_definition name: (_) @name body: (_) @body) @define.namespace
(namespace_alias_definition name: (_) @name @body) @define.namespace
(alias_declaration name: (_) @name type: (_) @body) @define.alias
(concept_definition name: (_) @name @body) @define.interface
(optional_parameter_declaration declarator: (_) @name) @define.parameter
(variadic_parameter_declaration declarator: (_) @name) @define.parameter
(for_range_loop declarator: (_) @name @body) @define.variable
(structured_binding_declarator (identifier) @name @body @define.variable)
(type_parameter_declaration (type_identifier) @name) @define.typeParameter
(variadic_type_parameter_declaration (type_identifier) @name) @define.typeParameter
(optional_type_parameter_declaration name: (_) @name) @define.typeParameter

(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(alias_declaration type: (type_descriptor !declarator) @base)
(type_definition type: [(qualified_identifier) (template_type)] @base)
(template_declaration) @wrapper
[(lambda_expression) (for_range_loop) (catch_clause)] @scope
(using_declaration) @import

(new_expression type: [(type_identifier) (qualified_identifier) (template_type)] @call)
(compound_literal_expression type: [(type_identifier) (qualified_identifier) (template_type)] @call)
(init_declarator value: [(argument_list) (initializer_list)] @call.bracket)
(compound_statement (declaration declarator: (function_declarator parameters: (_) @call.bracket)))
(field_initializer [(argument_list) (initializer_list)] @call.bracket)
(template_function arguments: (template_argument_list (type_descriptor !declarator) @forwarded))
(template_method arguments: (template_argument_list (type_descriptor !declarator) @forwarded))
(template_type arguments: (_) @nested)
