module

public import Surety.Bpf.Encode
public import Surety.Compile.Blame
public import Surety.Compile.Emit
public import Surety.Spec.Checker

/-!
The compiler:

    Policy ─lower→ Decision ─diagram→ Graph ─emit→ Program ─encode→ bytes
-/

@[expose] public section

namespace Surety.Compile

open Bpf

/-- The filter from the tuned diagram. -/
def tuned (decision : Decision) : Option Program :=
  let (root, graph) := diagram decision
  emit graph root (graph.schedule root)

/-- The filter that makes every test as written. It leans on no unproved search, so its length has
a proved bound. -/
def plain (decision : Decision) : Option Program :=
  let (root, builder) := Builder.literal {} decision
  emit builder.graph root ((List.range builder.graph.size).map (·, .load))

/-- A policy needs more instructions than Linux takes. -/
structure TooLong where
  /-- The length of the tuned filter. -/
  length : Nat
  /-- The calls whose argument tests cost most. -/
  costliest : List CallCost

/-- Compiles a policy to the bytes of a seccomp filter. -/
def compile (policy : Policy) : Except TooLong ByteArray :=
  let decision := lower policy
  let fitting (program : Option Program) := program.filter (·.length ≤ maxLength)
  let best := tuned decision
  match fitting best <|> fitting (plain decision) with
  | some program => .ok (encode program)
  | none => .error ⟨(best.getD []).length, costliestCalls policy⟩

end Surety.Compile
