module

import Cosim.Arm
import Cosim.Arm64
import Cosim.Ppc
import Cosim.X86

/-!
Answers the questions of `tools/cosim` about a machine specification:

- `cosim MACHINE constructors` lists what its instructions are made of.
- `cosim MACHINE describe` reads blocks of 16 bytes, and writes a line for each: empty, or the
  length, text and term of the instruction that it starts with.
- `cosim MACHINE step` reads states, and writes the state after one instruction for each.
-/

open Cosim

def answer (model : Model) (question : String) : IO Unit := do
  let output ← IO.getStdout
  let input ← (← IO.getStdin).readBinToEnd
  let blocks (size : Nat) :=
    (List.range (input.size / size)).map fun n => input.extract (size * n) (size * n + size)
  match question with
  | "constructors" => model.constructors.forM output.putStrLn
  | "describe" =>
    for block in blocks 16 do
      output.putStrLn <| match model.describe block.toList with
        | some (length, text, term) => s!"{length}\t{text}\t{term}"
        | none => ""
  | "step" =>
    for block in blocks Start.size do
      let start : Start := ⟨block⟩
      let push (bytes : ByteArray) (word : UInt64) :=
        Nat.fold 8 (fun n _ bytes => bytes.push (word >>> (8 * n.toUInt64)).toUInt8) bytes
      output.write ((start.report (model.step start)).foldl push .empty)
  | _ => throw (.userError s!"unknown question: {question}")

/-- The entry point. -/
public def main : List String → IO Unit
  | ["x86_64", question] => answer (X86.model .bits64) question
  | ["i386", question] => answer (X86.model .bits32) question
  | ["armv7", question] => answer Arm.model question
  | ["powerpc", question] => answer Ppc.model question
  | ["aarch64", question] => answer Arm64.model question
  | _ => throw (.userError "usage: cosim MACHINE constructors|describe|step")
