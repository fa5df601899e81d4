[(line_comment) (block_comment)] @comment
[(string_content) (char_literal)] @string
(macro_invocation (token_tree) @tokens)
(attribute arguments: (token_tree) @tokens)
(macro_rule right: (_) @tokens @macro)
(metavariable) @string

(function_item name: (_) @name body: (_) @body) @define.function
(function_signature_item name: (_) @name) @define.function
(struct_item name: (_) @name @body) @define.struct
(union_item name: (_) @name @body) @define.struct
(enum_item name: (_) @name body: (_) @body) @define.enum
(enum_variant name: (_) @name @body) @define.enumMember
(trait_item name: (_) @name body: (_) @body) @define.interface
(impl_item type: (_) @name body: (_) @body) @define.impl
(type_item name: (_) @name type: (_) @body) @define.alias
(associated_type name: (_) @name) @define.alias
(mod_item name: (_) @name @body) @define.module
(macro_definition name: (_) @name @body) @define.macro
(const_item name: (_) @name @body) @define.constant
(static_item name: (_) @name @body) @define.constant
(field_declaration name: (_) @name @body) @define.field
(parameter pattern: (identifier) @name) @define.parameter
(closure_parameters (identifier) @name @define.parameter)
(let_declaration pattern: (identifier) @name @body) @define.variable
(let_declaration pattern: (tuple_pattern (identifier) @name @body)) @define.variable
(for_expression pattern: (identifier) @name @body @define.variable)
([(tuple_struct_pattern "(" (identifier) @name @define.variable) (tuple_pattern (identifier) @name @define.variable)
  (field_pattern pattern: (identifier) @name @define.variable) (match_pattern . (identifier) @name @define.variable)]
  (#match? @name "^[a-z_]"))
(type_parameter name: (_) @name) @define.typeParameter

(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))
(type_item type: [(type_identifier) (scoped_type_identifier) (generic_type)] @base)
(attribute_item) @leading
([(attribute_item (attribute . (identifier) @_name)) (inner_attribute_item (attribute . (identifier) @_name))] @condition
  (#eq? @_name "cfg"))
[(closure_expression) (block) (match_arm) (for_expression) (while_expression) (if_expression)] @scope

(call_expression function: (_) @call)
(macro_invocation macro: (_) @call)
(field_expression field: (_) @member)
(field_initializer field: (_) @member)
(field_pattern name: (field_identifier) @member)
(shorthand_field_initializer (identifier) @shorthand)
(shorthand_field_identifier) @shorthand
[(label (identifier) @label) (lifetime (identifier) @label)]

[(use_declaration) (extern_crate_declaration)] @import
(use_wildcard) @wildcard
(use_as_clause path: (_) @from alias: (_) @to)
