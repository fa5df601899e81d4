; Comments, strings and the preprocessor's lines are the lexer's.

(function_definition declarator: (_) @name body: (_) @body) @define.function
(struct_specifier name: (_) @name body: (_) @body) @define.struct
(union_specifier name: (_) @name body: (_) @body) @define.struct
(enum_specifier name: (_) @name body: (_) @body) @define.enum
(enumerator name: (_) @name @body) @define.enumMember
(type_definition declarator: (_) @name @body) @define.alias
(field_declaration declarator: (_) @name) @define.field
(parameter_declaration declarator: (_) @name) @define.parameter
(declaration (storage_class_specifier) @_class declarator: [(identifier) (pointer_declarator) (array_declarator)] @name
  (#eq? @_class "extern")) @define.variable
(declaration declarator: (_) @name @body) @define.variable

(type_definition type: (struct_specifier name: (_) @base))
(type_definition type: (union_specifier name: (_) @base))
(type_definition type: (enum_specifier name: (_) @base))
(type_definition type: (type_identifier) @base)

(call_expression function: (_) @call)
(field_expression field: (_) @member)
(field_designator (field_identifier) @member)
(offsetof_expression member: (_) @member)
(statement_identifier) @label
[(compound_statement) (for_statement)] @scope
