(* Tactics and lemmas on complex numbers, limits and finite sums. None mentions a method. *)

From Coq Require Export Reals Lra Lia Psatz.
From Coquelicot Require Export Rbar Lim_seq Complex.
From Unspiral Require Export Specifications.
Local Open Scope R_scope.

(** * Complex numbers *)

Ltac unfold_complex :=
  cbv [Cminus Cplus Copp Cmult Cconj Ci RtoC Re Im] in *; cbn [fst snd] in *.

Ltac split_pairs := repeat match goal with |- (_, _) = (_, _) => apply f_equal2 end.

Ltac by_components := apply injective_projections; unfold_complex.

Lemma RtoC_nonzero (x : R) : x <> 0 -> RtoC x <> RtoC 0.
Proof. intros Hx E. apply Hx, RtoC_inj, E. Qed.

Lemma Cmult_eq_0 (a b : C) : (a * b)%C = RtoC 0 -> a = RtoC 0 \/ b = RtoC 0.
Proof.
  intros E. destruct (Ceq_dec a 0) as [|Ha]; [now left|].
  destruct (Ceq_dec b 0) as [|Hb]; [now right|]. now destruct (Cmult_neq_0 a b).
Qed.

Lemma Cminus_eq_0 (a b : C) : (a - b)%C = RtoC 0 <-> a = b.
Proof.
  split; intros E; [|rewrite E; ring].
  replace a with (a - b + b)%C by ring. rewrite E. ring.
Qed.

(* The ring tactic treats RtoC 2 and RtoC 4 as unknowns. *)
Lemma complex_two : RtoC 2 = (1 + 1)%C.
Proof. by_components; ring. Qed.

Lemma complex_four : RtoC 4 = ((1 + 1) * (1 + 1))%C.
Proof. by_components; ring. Qed.

Lemma complex_two_nonzero : (1 + 1)%C <> RtoC 0.
Proof. rewrite <- complex_two. apply RtoC_nonzero. lra. Qed.

(** * Limits *)

Lemma limit_eq (u : nat -> R) (l l' : R) : is_lim_seq u l -> l = l' -> is_lim_seq u l'.
Proof. now intros H <-. Qed.

Lemma limit_next (u : nat -> R) (l : R) : is_lim_seq u l -> is_lim_seq (fun t => u (S t)) l.
Proof. apply is_lim_seq_incr_1. Qed.

Lemma limit_previous (u : nat -> R) (l : R) : is_lim_seq u l -> is_lim_seq (fun t => u (pred t)) l.
Proof. intros H. now apply is_lim_seq_incr_1. Qed.

Ltac limit_of_terms :=
  first
    [ eassumption
    | lazymatch goal with
      | |- is_lim_seq (fun _ => ?c) _ => apply (is_lim_seq_const c)
      | |- is_lim_seq (fun t => @?u t + @?v t) _ => eapply (is_lim_seq_plus' u v)
      | |- is_lim_seq (fun t => @?u t - @?v t) _ => eapply (is_lim_seq_minus' u v)
      | |- is_lim_seq (fun t => @?u t * @?v t) _ => eapply (is_lim_seq_mult' u v)
      | |- is_lim_seq (fun t => ?u (S (@?k t))) _ => eapply (limit_next (fun t => u (k t)))
      end; limit_of_terms ].

(* Finds the limit of a polynomial in shifts of sequences whose limits are hypotheses. *)
Ltac polynomial_limit := cbn [pow]; eapply limit_eq; [limit_of_terms | ring].

Lemma growing_from_positive_does_not_vanish (u : nat -> R) :
  0 < u O -> (forall t, u t <= u (S t)) -> ~ is_lim_seq u 0.
Proof.
  intros Hstart Hgrows Hlimit.
  assert (Habove : forall t, u O <= u t).
  { induction t as [|t IH]; [lra|]. specialize (Hgrows t). lra. }
  pose proof (is_lim_seq_le _ _ _ _ Habove (is_lim_seq_const _) Hlimit) as H. cbn in H. lra.
Qed.

Lemma vanishes_with_its_square (u bound : nat -> R) :
  (forall t, u t * u t <= bound t) -> is_lim_seq bound 0 -> is_lim_seq u 0.
Proof.
  intros Hbound Hlimit. apply is_lim_seq_spec. apply is_lim_seq_spec in Hlimit.
  intros [eps Heps]. destruct (Hlimit (mkposreal (eps * eps) ltac:(nra))) as [N HN].
  exists N. intros t Ht. specialize (HN t Ht). specialize (Hbound t). cbn in *.
  apply Rabs_def2 in HN. apply Rabs_def1; nra.
Qed.

Lemma geometric (u : nat -> R) (ratio : R) :
  (forall t, u (S t) = ratio * u t) -> forall t, u t = ratio ^ t * u O.
Proof. intros H t. induction t as [|t IH]; [|rewrite H, IH]; cbn; ring. Qed.

(** * Finite sums *)

Lemma stack_upper {A} n (upper lower : nat -> A) i : (i < n)%nat -> stack n upper lower i = upper i.
Proof. intros H. unfold stack. now destruct (Nat.ltb_spec i n); [|lia]. Qed.

Lemma stack_lower {A} n (upper lower : nat -> A) i : stack n upper lower (n + i) = lower i.
Proof. unfold stack. destruct (Nat.ltb_spec (n + i) n); [lia|]. f_equal. lia. Qed.

Lemma upper_or_lower n i :
  (i < n + n)%nat -> (i < n)%nat \/ exists k, (k < n)%nat /\ i = (n + k)%nat.
Proof. intros H. destruct (Nat.lt_ge_cases i n); [now left|right]. exists (i - n)%nat. lia. Qed.

Lemma dot_combination n row v a row1 v1 b row2 v2 :
  (forall j, (j < n)%nat -> row j * v j = a * (row1 j * v1 j) + b * (row2 j * v2 j)) ->
  dot n row v = a * dot n row1 v1 + b * dot n row2 v2.
Proof. induction n as [|n IH]; intros H; cbn; [|rewrite IH, H by auto]; ring. Qed.

Lemma dot_ext n row v row' v' :
  (forall j, (j < n)%nat -> row j * v j = row' j * v' j) -> dot n row v = dot n row' v'.
Proof. induction n as [|n IH]; intros H; cbn; [|rewrite IH, H by auto]; ring. Qed.

Lemma dot_stack n left right v :
  dot (n + n) (stack n left right) v = dot n left v + dot n right (fun j => v (n + j)%nat).
Proof.
  enough (H : forall m, dot (n + m) (stack n left right) v
                        = dot n left v + dot m right (fun j => v (n + j)%nat)) by apply H.
  induction m as [|m IH].
  - rewrite Nat.add_0_r. cbn. rewrite Rplus_0_r. apply dot_ext. intros. now rewrite stack_upper.
  - rewrite Nat.add_succ_r. cbn [dot]. rewrite IH, stack_lower. ring.
Qed.

Lemma dot_identity n i v : dot n (identity i) v = if Nat.ltb i n then v i else 0.
Proof.
  induction n as [|n IH]; [reflexivity|]. cbn [dot]. rewrite IH. unfold identity.
  destruct (Nat.ltb_spec i n), (Nat.ltb_spec i (S n)), (Nat.eqb_spec i n); try lia; subst; ring.
Qed.

Lemma dot_identity_inside n i v : (i < n)%nat -> dot n (identity i) v = v i.
Proof. intros H. rewrite dot_identity. now destruct (Nat.ltb_spec i n); [|lia]. Qed.

Lemma complex_times_scaled n A (c : C) (v w : nat -> C) i :
  (forall j, (j < n)%nat -> w j = (c * v j)%C) ->
  complex_times n A w i = (c * complex_times n A v i)%C.
Proof.
  intros H. unfold complex_times, times. by_components.
  - rewrite (dot_combination n _ _ (fst c) (A i) (fun j => fst (v j))
                                   (- snd c) (A i) (fun j => snd (v j))); [ring|].
    intros j Hj. rewrite H by assumption. cbn. ring.
  - apply dot_combination. intros j Hj. rewrite H by assumption. cbn. ring.
Qed.
