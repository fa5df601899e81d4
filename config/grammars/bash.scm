(comment) @comment
[(string_content) (raw_string) (ansi_c_string) (heredoc_content)] @string
((heredoc_body) @string (#not-match? @string "[$`]"))

(function_definition name: (_) @name body: (_) @body) @define.function
(declaration_command "local" (variable_assignment name: (variable_name) @name @body) @define.variable)
(program (variable_assignment name: (variable_name) @name @body) @define.variable)
(program (declaration_command (variable_assignment name: (variable_name) @name @body) @define.variable))

(variable_name) @variable
(command name: (command_name (word) @call))
; `trap tidy EXIT` names a function, and `echo tidy` does not.
(command argument: (word) @ambiguous)
[(case_item value: (word) @ambiguous) (variable_assignment value: (word) @ambiguous) (array (word) @ambiguous) (concatenation (word) @ambiguous)]
([(declaration_command) (unset_command)] @ambiguous (#match? @ambiguous "^\\w+\\s+-\\w*[fF]"))
(command
  name: (command_name) @evaluator
  argument: [
    (raw_string) @ambiguous
    (string (string_content) @ambiguous)
    (concatenation [(raw_string) @ambiguous (string (string_content) @ambiguous)])
  ]
  (#any-of? @evaluator "trap" "eval" "let" "alias" "bash" "sh"))
