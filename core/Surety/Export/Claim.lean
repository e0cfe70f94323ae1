module

public import Surety.Diff.Claim
public import Surety.Export.Sat

/-! Tests a claim for Rust. -/

public section

namespace Surety.Export

/-- A scope, then 0 for a denial, or 1 and an action. -/
def Reader.claim : Reader Claim := do
  let scope ← Reader.policy
  if ← Reader.flag then return ⟨scope, .exactly (← Reader.action)⟩ else return ⟨scope, .denied⟩

/-- A budget, a claim, a side and two searches. Whether the claim holds, its breaches, and the
undecided regions. -/
def testClaim : Reader ByteArray := do
  let found := Claim.test (← Reader.long).toNat (← Reader.claim) (← Reader.side)
    ⟨← Reader.search, ← Reader.search⟩
  return reply <| found.holds.toUInt32 :: listWords found.breaches changeWords ++
    listWords found.undecided regionWords

/-- A claim and a side. The two stacks that its test compares, for the solver; or none. -/
def claimStacks : Reader ByteArray := do
  let stacks := ((← Reader.claim).stacks (← Reader.side)).elim [] fun both => [both.1, both.2]
  return stacks.foldl (init := reply [stacks.length.toUInt32]) fun bytes stack =>
    stack.foldl (init := pushWord bytes stack.length.toUInt32) fun bytes program =>
      let filter := Bpf.encode program
      pushWord bytes filter.size.toUInt32 ++ filter

end Surety.Export
