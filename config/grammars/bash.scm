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
(command argument: (word) @vague)
[(case_item value: (word) @vague) (variable_assignment value: (word) @vague) (array (word) @vague) (concatenation (word) @vague)]
([(declaration_command) (unset_command)] @vague (#match? @vague "^\\w+\\s+-\\w*[fF]"))
(command
  name: (command_name) @evaluator
  argument: [
    (raw_string) @vague
    (string (string_content) @vague)
    (concatenation [(raw_string) @vague (string (string_content) @vague)])
  ]
  (#any-of? @evaluator "trap" "eval" "let" "alias" "bash" "sh"))
