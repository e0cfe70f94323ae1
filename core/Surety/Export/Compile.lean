module

public import Surety.Compile.Pipeline
public import Surety.Export.Policy

/-! The compiler, for Rust. -/

public section

namespace Surety.Export

/-- For each of some calls, its ABI, its number and a count. -/
def Reader.frequencies : Reader (List Compile.Frequency) := Reader.list do
  return ⟨← Reader.oneOf Abi.all, ← Reader.word, (← Reader.long).toNat⟩

/-- A policy and its calls' frequencies, and a byte order. 0 and its filter's bytes; or 1, the
length that it needs and its costliest calls. -/
def compilePolicy : Reader ByteArray := do
  let policy ← Reader.policy
  match Compile.compile policy (← Reader.frequencies) (← Reader.byteOrder) with
  | .ok filter => return reply [0, filter.size.toUInt32] ++ filter
  | .error tooLong =>
    -- A count can outgrow a word, and must not wrap to a small one.
    let count (n : Nat) := (min n 0xffffffff).toUInt32
    return reply <| [1, count tooLong.length] ++ listWords tooLong.costliest fun cost =>
      [abiWord cost.abi, cost.number, count cost.instructions]

/-- A policy. Its weight. -/
def weighPolicy : Reader ByteArray := do
  return reply [(min (← Reader.policy).weight 0xffffffff).toUInt32]

end Surety.Export
