[(comment) (hash_bang_line)] @comment
(string_content) @string
(bracket_index_expression field: (string content: (_) @quoted @member))

(function_declaration name: (identifier) @name @body) @define.function
(function_declaration
  name: [(dot_index_expression table: (_) @owner field: (_) @name @body)
         (method_index_expression table: (_) @owner method: (_) @name @body)]) @define.method
(assignment_statement (variable_list . name: (identifier) @name .) (expression_list . (function_definition) @body .)) @define.function
(assignment_statement (variable_list . name: (dot_index_expression table: (_) @owner field: (_) @name) .)
  (expression_list . (function_definition) @body .)) @define.method
(field name: (identifier) @name value: (function_definition) @body) @define.method
(field name: (identifier) @name value: (_) @body) @define.key
(chunk (assignment_statement (variable_list name: (dot_index_expression table: (_) @owner field: (_) @name @body))) @define.field)
(chunk (assignment_statement (variable_list name: (identifier) @name @body)) @define.variable)
(variable_declaration [(variable_list name: (identifier) @name @body)
                       (assignment_statement (variable_list name: (identifier) @name @body))]) @define.variable
(for_generic_clause (variable_list name: (identifier) @name @body @define.variable))
(for_numeric_clause name: (_) @name @body @define.variable)
(parameters name: (identifier) @name @define.parameter)

(variable_declaration) @wrapper
[(function_definition) (block) (for_statement)] @scope

(function_call name: (_) @call)
(dot_index_expression field: (_) @member)
(method_index_expression method: (_) @member)
(field name: (identifier) @key)
[(label_statement (identifier) @label) (goto_statement (identifier) @label)]
