; What JavaScript and TypeScript share.

[(comment) (html_comment) (hash_bang_line)] @comment
[(string_fragment) (regex_pattern)] @string
(subscript_expression index: [(string (string_fragment) @quoted @member) (template_string . (string_fragment) @quoted @member .)])

(function_declaration name: (_) @name body: (_) @body) @define.function
(generator_function_declaration name: (_) @name body: (_) @body) @define.function
(class_declaration name: (_) @name body: (_) @body) @define.class
(assignment_expression left: (member_expression property: (_) @_prototype) @owner
  right: (object [(method_definition name: (_) @name body: (_) @body)
                  (pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @body)] @define.method)
  (#eq? @_prototype "prototype"))
(method_definition ["get" "set"] name: (_) @name body: (_) @body) @define.accessor
(method_definition name: (_) @name body: (_) @body) @define.method
(variable_declarator name: (identifier) @name
  value: [(arrow_function) (function_expression name: (_)? @synonym) (generator_function)] @body) @define.function
(variable_declarator name: (identifier) @name value: (class name: (_)? @synonym) @body) @define.class
(assignment_expression left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function) (function_expression name: (_)? @synonym) (generator_function)] @body) @define.method
(assignment_expression left: (member_expression object: (this) property: (_) @name) right: (_) @body) @define.field
(assignment_expression left: (member_expression object: (_) @owner property: (_) @name) right: (_) @body
  (#any-of? @owner "exports" "module.exports")) @define.field
(pair key: (property_identifier) @name
  value: [(arrow_function) (function_expression name: (_)? @synonym) (generator_function)] @body) @define.method
(pair key: (property_identifier) @name value: (_) @body) @define.key
(function_expression name: (_) @name body: (_) @body) @define.function
(class name: (_) @name body: (_) @body) @define.class
(variable_declarator name: (identifier) @name @body) @define.variable
(array_pattern (identifier) @name @body @define.variable)
(rest_pattern (identifier) @name @body @define.variable)
(assignment_pattern left: (identifier) @name @body @define.variable)
(pair_pattern value: (identifier) @name @body @define.variable)
(for_in_statement kind: _ left: (identifier) @name @body @define.variable)
(catch_clause parameter: (identifier) @name @define.parameter)
(arrow_function parameter: (identifier) @name @define.parameter)

; A test is known by its title.
(call_expression function: (_) @_function
  arguments: (arguments . [(string) (template_string)] @name . [(arrow_function) (function_expression)] @body)
  (#match? @_function "^(it|test|describe|suite|bench|context)(\\.(only|skip|concurrent))?$")) @define.test

[(arrow_function) (function_expression) (generator_function) (class_static_block) (catch_clause)] @scope
[(export_statement declaration: (_)) (lexical_declaration) (variable_declaration)] @wrapper
(expression_statement (assignment_expression)) @wrapper
(decorator) @leading

(call_expression function: (_) @call)
(call_expression function: (member_expression object: (_) @call property: (_) @_method) (#any-of? @_method "call" "apply"))
(call_expression function: (super) @call.super)
(new_expression constructor: (_) @call)
(new_expression constructor: (this) @call.own)
(decorator [(identifier) (member_expression)] @call)
(member_expression property: (_) @member)
(pair key: (property_identifier) @key)
(pair_pattern key: (property_identifier) @member)
(shorthand_property_identifier) @shorthand
(shorthand_property_identifier_pattern) @shorthand @member
(statement_identifier) @label
(array) @no_value
(variable_declarator name: (identifier) value: [(identifier) (member_expression)] @assigned)

(import_statement) @import @modular
(export_statement) @modular
(import_statement source: (_) @module)
(export_statement source: (_) @module) @import
(export_statement "*" source: (_)) @wildcard
(export_clause) @import
(import_specifier name: (_) @from alias: (_) @to.local)
(export_specifier name: (_) @from alias: (_) @to)
(pair_pattern key: (property_identifier) @from value: (identifier) @to.local)
(call_expression function: [(identifier) (import)] @_load arguments: (arguments . (string) @module) (#any-of? @_load "require" "import"))
(variable_declarator name: (_) @import
  value: [(call_expression function: (_) @_load) (await_expression (call_expression function: (_) @_load))
          (member_expression object: (call_expression function: (_) @_load))]
  (#any-of? @_load "require" "import"))
(variable_declarator name: (identifier) @to.local
  value: (member_expression object: (call_expression function: (_) @_load) property: (_) @from) (#eq? @_load "require"))

(export_statement "default" value: (identifier) @default.export)
(export_statement "default" declaration: (_ name: (_) @default.export))
(export_specifier name: (_) @default.export alias: _ @_alias (#eq? @_alias "default"))
(assignment_expression left: (_) @_left @modular
  right: [(identifier) @default.export (function_expression name: (_) @default.export) (class name: (_) @default.export)
          (assignment_expression right: (identifier) @default.export)]
  (#eq? @_left "module.exports"))
(variable_declarator name: (identifier) @default.export
  value: [(assignment_expression left: (_) @_left) (assignment_expression right: (assignment_expression left: (_) @_left))]
  (#eq? @_left "module.exports"))
(assignment_expression left: (_) @_left right: (object (pair key: (property_identifier) @to value: (identifier) @from))
  (#eq? @_left "module.exports"))
(assignment_expression left: (_) @_left
  right: (object [(shorthand_property_identifier) @exported (pair key: (property_identifier) @exported)])
  (#eq? @_left "module.exports"))
(assignment_expression left: (member_expression object: (_) @_object property: (_) @to) right: (identifier) @from
  (#any-of? @_object "exports" "module.exports")) @modular
(assignment_expression left: (member_expression object: (_) @_object property: (_) @to)
  right: (assignment_expression right: (identifier) @from) (#any-of? @_object "exports" "module.exports"))
(assignment_expression left: (identifier) @default.whole
  right: (call_expression function: (_) @_load arguments: (arguments . (string) @module)) (#eq? @_load "require"))
(import_statement (import_clause (identifier) @default.import) source: (_) @module)
(variable_declarator name: (identifier) @default.import
  value: (call_expression function: (_) @_load arguments: (arguments . (string) @module)) (#eq? @_load "require"))
(call_expression function: (call_expression function: (_) @_load @default.call arguments: (arguments . (string) @module))
  (#eq? @_load "require"))
(arrow_function body: (call_expression function: (import) @default.whole arguments: (arguments . (string) @module)))
(return_statement (call_expression function: (import) @default.whole arguments: (arguments . (string) @module)))
