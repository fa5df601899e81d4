// The declarations of TypeScript and JavaScript files, by TypeScript's parser.

import { createRequire } from "node:module";

export function byTypeScript(_project, sources) {
  const ts = createRequire(import.meta.url)("typescript");
  const found = [];
  for (const [file, lines] of sources) {
    const tree = ts.createSourceFile(file, lines.join("\n"), ts.ScriptTarget.Latest, true);
    const add = (name, kind, owner) => {
      if (!name || !ts.isIdentifier(name)) return;
      const { line, character } = tree.getLineAndCharacterOfPosition(name.getStart());
      found.push({ file, line: line + 1, offset: character, name: name.text, kind, owner });
    };
    const member = (node, owner) => {
      // One of several overloads, or half of an accessor, cannot be renamed alone.
      if (node.parent.members.filter((other) => other.name?.text === node.name?.text).length > 1) return;
      const isMethod = ts.isMethodDeclaration(node) || ts.isMethodSignature(node);
      add(node.name, ts.isEnumMember(node) ? "constant" : isMethod ? "method" : "field", owner);
    };
    const variable = ({ name, initializer }) => {
      if (!initializer || /^require\(/.test(initializer.getText())) return;
      add(name, ts.isFunctionLike(initializer) ? "function" : "constant");
    };
    /** `app.use = function` and `Layer.prototype.match = function`. */
    const assignment = ({ left, right }) => {
      const owner = /^(\w+)(\.prototype)?\.\w+$/.exec(left.getText())?.[1];
      if (!owner || owner === "module" || !ts.isFunctionLike(right)) return;
      if (owner === "exports") add(left.name, "function");
      else add(left.name, "method", owner);
    };
    const visit = (node) => {
      if (ts.isFunctionDeclaration(node)) {
        const overloads = node.parent.statements.filter((other) => other.name?.text === node.name?.text);
        if (overloads.length === 1) add(node.name, "function");
      } else if (ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isEnumDeclaration(node)) {
        add(node.name, "type");
        for (const child of node.members) member(child, node.name?.text);
      } else if (ts.isTypeAliasDeclaration(node)) add(node.name, "type");
      else if (ts.isVariableStatement(node)) node.declarationList.declarations.forEach(variable);
      else if (ts.isExpressionStatement(node) && ts.isBinaryExpression(node.expression)) assignment(node.expression);
      else if (ts.isModuleDeclaration(node)) node.body?.statements?.forEach(visit);
    };
    tree.statements.forEach(visit);
  }
  return found;
}
