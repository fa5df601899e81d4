[(comment) (documentation_comment) (preproc_arg)] @comment
[(string_literal_content) (string_content) (raw_string_content) (verbatim_string_literal) (character_literal)] @string

(class_declaration name: (_) @name @body) @define.class
(record_declaration name: (_) @name @body) @define.class
(struct_declaration name: (_) @name @body) @define.struct
(interface_declaration name: (_) @name @body) @define.interface
(enum_declaration name: (_) @name @body) @define.enum
(delegate_declaration name: (_) @name @body) @define.alias
(enum_member_declaration name: (_) @name @body) @define.enumMember
(method_declaration name: (_) @name body: (_)? @body) @define.method
(constructor_declaration name: (_) @name body: (_)? @body) @define.method
(local_function_statement name: (_) @name body: (_)? @body) @define.function
(property_declaration name: (_) @name @body) @define.field
(event_declaration name: (_) @name @body) @define.field
(field_declaration (variable_declaration (variable_declarator name: (_) @name @body))) @define.field
(event_field_declaration (variable_declaration (variable_declarator name: (_) @name @body))) @define.field
(record_declaration (parameter_list (parameter name: (_) @name @body) @define.field))
(variable_declarator name: (_) @name @body) @define.variable
(foreach_statement left: (identifier) @name @body @define.variable)
(declaration_expression name: (_) @name @body) @define.variable
(declaration_pattern name: (_) @name @body) @define.variable
(catch_declaration name: (_) @name) @define.parameter
(parameter name: (_) @name) @define.parameter
((implicit_parameter) @name @define.parameter)
(type_parameter name: (_) @name) @define.typeParameter

(base_list [(identifier) (generic_name) (qualified_name) (primary_constructor_base_type)] @base)
[(lambda_expression) (anonymous_method_expression) (block) (catch_clause) (for_statement) (foreach_statement)] @scope

(invocation_expression function: (_) @call)
(object_creation_expression type: (_) @call)
(member_access_expression name: (_) @member)
(member_binding_expression name: (_) @member)
(argument name: (_) @keyword)
[(labeled_statement (identifier) @label) (goto_statement (identifier) @label)]
(type_argument_list) @nested

[(namespace_declaration name: (_) @package) (file_scoped_namespace_declaration name: (_) @package)]
(using_directive) @import
(using_directive name: (_) @to [(qualified_name) (generic_name) (identifier)] @from)
[(method_declaration body: (_) @typed_body) (constructor_declaration body: (_) @typed_body)]
