(comment) @comment
[(string_content) (nowdoc_string) (text)] @string

(class_declaration name: (_) @name body: (_) @body) @define.class
(trait_declaration name: (_) @name body: (_) @body) @define.class
(interface_declaration name: (_) @name body: (_) @body) @define.interface
(enum_declaration name: (_) @name body: (_) @body) @define.enum
(enum_case name: (_) @name @body) @define.enumMember
(function_definition name: (_) @name body: (_) @body) @define.function
(method_declaration name: (_) @name body: (_)? @body) @define.method
(property_declaration (property_element name: (_) @name @body)) @define.field
(property_promotion_parameter name: (_) @name @body) @define.field
(const_declaration (const_element . (name) @name @body)) @define.constant
(simple_parameter name: (_) @name) @define.parameter
(variadic_parameter name: (_) @name) @define.parameter

(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)
[(anonymous_function) (arrow_function)] @scope
(variable_name) @variable
(scoped_property_access_expression name: (_) @member)

(function_call_expression function: (_) @call)
(member_call_expression name: (name) @call @member)
(nullsafe_member_call_expression name: (name) @call @member)
(scoped_call_expression name: (name) @call)
(object_creation_expression [(name) (qualified_name)] @call)
(member_access_expression name: (name) @member)
(nullsafe_member_access_expression name: (name) @member)
(argument name: (_) @keyword)
[(named_label_statement (name) @label) (goto_statement (name) @label)]

(namespace_definition name: (_) @package)
(qualified_name (namespace_name) @variable)
(namespace_use_declaration) @import
(namespace_use_clause . [(name) (qualified_name)] @from alias: (_) @to.local)
(use_as_clause . (_) @from (name) @to .)
; A Blade template's code is text to PHP.
((text) @ambiguous (#match? @ambiguous "\\{\\{|\\{!!|@\\w+\\s*\\(|@php"))
