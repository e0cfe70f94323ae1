module

public meta import Lean.Elab.Term

/-! Lists what instructions are made of, so that the tests notice a form that they never tried. -/

open Lean

/-- The names of a type's constructors, and of those of this project's types inside it. -/
elab "constructors% " root:ident : term => do
  let mut pending := [← realizeGlobalConstNoOverload root]
  let mut seen : List Name := []
  let mut found : List String := []
  while !pending.isEmpty do
    let name := pending.head!
    pending := pending.tail
    if seen.contains name || name.getRoot != `Surety then continue
    seen := name :: seen
    let .inductInfo type ← getConstInfo name | continue
    for constructor in type.ctors do
      pending := (← getConstInfo constructor).type.getUsedConstants.toList ++ pending
      unless isStructure (← getEnv) name do found := constructor.toString :: found
  return toExpr found
