[(line_comment) (block_comment)] @comment
[(string_fragment) (multiline_string_fragment) (character_literal)] @string

(class_declaration name: (_) @name body: (_) @body) @define.class
(record_declaration name: (_) @name body: (_) @body) @define.class
(interface_declaration name: (_) @name body: (_) @body) @define.interface
(annotation_type_declaration name: (_) @name body: (_) @body) @define.interface
(enum_declaration name: (_) @name body: (_) @body) @define.enum
(enum_constant name: (_) @name @body) @define.enumMember
(method_declaration name: (_) @name body: (_)? @body) @define.method
(annotation_type_element_declaration name: (_) @name) @define.method
(constructor_declaration name: (_) @name body: (_) @body) @define.method
(compact_constructor_declaration name: (_) @name body: (_) @body) @define.method
(field_declaration declarator: (variable_declarator name: (_) @name @body)) @define.field
(constant_declaration declarator: (variable_declarator name: (_) @name @body)) @define.field
(record_declaration parameters: (formal_parameters (formal_parameter name: (_) @name @body) @define.field))
(local_variable_declaration declarator: (variable_declarator name: (_) @name @body)) @define.variable
(enhanced_for_statement name: (_) @name @body @define.variable)
(resource name: (_) @name @body) @define.variable
(instanceof_expression name: (_) @name @body @define.variable)
(formal_parameter name: (_) @name) @define.parameter
(spread_parameter (variable_declarator name: (_) @name)) @define.parameter
(catch_formal_parameter name: (_) @name) @define.parameter
(lambda_expression parameters: (identifier) @name @define.parameter)
(inferred_parameters (identifier) @name @define.parameter)
(type_parameter (type_identifier) @name) @define.typeParameter

(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
[(lambda_expression) (block) (catch_clause) (for_statement) (enhanced_for_statement)] @scope

(method_invocation name: (_) @call)
(method_invocation object: (_) name: (_) @member)
(object_creation_expression type: (_) @call)
(explicit_constructor_invocation constructor: (super) @call.super)
(explicit_constructor_invocation constructor: (this) @call.own)
(field_access field: (_) @member)
(element_value_pair key: (_) @keyword)
[(labeled_statement (identifier) @label) (break_statement (identifier) @label) (continue_statement (identifier) @label)]
(type_arguments) @nested

(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration) @import
(import_declaration (asterisk)) @wildcard
[(method_declaration body: (_) @typed_body) (constructor_declaration body: (_) @typed_body)]
