[(comment) (block_comment) (documentation_comment) (documentation_block_comment) (script_tag)] @comment
[(template_chars_double) (template_chars_double_single) (template_chars_single) (template_chars_single_single)
 (raw_string_literal_double_quotes) (raw_string_literal_double_quotes_multiple)
 (raw_string_literal_single_quotes) (raw_string_literal_single_quotes_multiple)] @string

(class_declaration name: (_) @name @body) @define.class
(mixin_declaration name: (_) @name @body) @define.class
(extension_declaration name: (_) @name @body) @define.class
(extension_type_declaration name: (_) @name @body) @define.class
(enum_declaration name: (_) @name @body) @define.enum
(enum_entry name: (_) @name @body) @define.enumMember
(type_alias (type_identifier) @name @body) @define.alias
(function_declaration signature: (function_signature name: (_) @name) body: (_) @body) @define.function
(local_function_declaration (function_signature name: (_) @name) (function_body) @body) @define.function
(getter_declaration signature: (_ name: (_) @name) body: (_) @body) @define.function
(setter_declaration signature: (_ name: (_) @name) body: (_) @body) @define.function
(method_declaration signature: (method_signature [(getter_signature name: (_) @name) (setter_signature name: (_) @name)])
  body: (_) @body) @define.accessor
(method_declaration signature: (method_signature (_ name: (identifier) @name . parameters: (_))) body: (_) @body) @define.method
(method_declaration signature: (method_signature (function_signature name: (_) @name)) body: (_) @body) @define.method
(declaration [(getter_signature name: (_) @name) (setter_signature name: (_) @name)]) @define.accessor
(declaration (function_signature name: (_) @name)) @define.method
(declaration (_ name: (identifier) @name @body . parameters: (_))) @define.method
(declaration (_ [(initialized_identifier name: (_) @name @body) (static_final_declaration name: (_) @name @body)])) @define.field
(top_level_variable_declaration
  (_ [(initialized_identifier name: (_) @name @body) (static_final_declaration name: (_) @name @body)])) @define.variable
(initialized_variable_declaration name: (_) @name @body) @define.variable
(for_statement name: (_) @name @body @define.variable)
(formal_parameter name: (identifier) @name) @define.parameter
(type_parameter name: (_) @name) @define.typeParameter

[(superclass (type . (type_identifier) @base)) (interfaces (type . (type_identifier) @base)) (mixins (type . (type_identifier) @base))]
(member_declaration) @wrapper
(annotation) @leading
[(function_expression) (block) (for_statement)] @scope

(call_expression function: (_) @call)
(cascade_call_expression property: (_) @call @member)
[(new_expression type: (type . (type_identifier) @call)) (const_object_expression type: (type . (type_identifier) @call))]
[(member_expression property: (_) @member) (null_aware_member_expression property: (_) @member)
 (assignable_expression property: (_) @member) (cascade_member_expression property: (_) @member)]
(named_argument (label (identifier) @keyword))
(type_arguments) @nested

(import_or_export) @import
