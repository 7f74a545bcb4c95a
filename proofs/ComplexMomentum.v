(* What the generated complex momentum does: its weights on past gradients, its real case, and its
   characteristic polynomial. *)

From Unspiral Require Import Tools Play Conformance.
Local Open Scope R_scope.

(** * Equation 5 *)

Definition polar (modulus phase : R) : C := (modulus * cos phase, modulus * sin phase).

(* So the theorems of this section cover every complex step size and momentum. *)
Theorem every_complex_number_is_polar (z : C) : exists phase, z = polar (Cmod z) phase.
Proof.
  assert (Hsquare : Cmod z * Cmod z = fst z ^ 2 + snd z ^ 2) by (apply sqrt_sqrt; nra).
  pose proof (Cmod_ge_0 z). set (modulus := Cmod z) in *.
  destruct (IVT_cor (fun a => modulus * cos a - fst z) 0 PI) as (phase & _ & Hcos).
  - apply continuity_minus; [apply continuity_scal, continuity_cos | now apply continuity_const].
  - apply Rlt_le, PI_RGT_0.
  - rewrite cos_0, cos_PI. nra.
  - assert (Hsin : Rsqr (snd z) = Rsqr (modulus * sin phase)).
    { rewrite Rsqr_mult, sin2. unfold Rsqr. nra. }
    apply Rsqr_eq in Hsin as [Hsin|Hsin]; [exists phase | exists (- phase)];
      apply injective_projections; cbn [polar fst snd]; rewrite ?cos_neg, ?sin_neg; lra.
Qed.

(* The induction needs every offset, because each step turns the buffer by the phase. *)
Lemma turned_buffer lr modulus phase g x m :
  simcm lr (polar modulus phase) g x m ->
  forall t offset,
    cos offset * Re (m (S t)) - sin offset * Im (m (S t))
    = - sum_f_R0 (fun k => cos (INR k * phase + offset) * modulus ^ k * g (t - k)%nat) t.
Proof.
  intros [Hzero H]. induction t as [|t IH]; intros offset.
  - destruct (H O) as [-> _]. rewrite Hzero. cbn. rewrite Rmult_0_l, Rplus_0_l. ring.
  - rewrite decomp_sum by lia. cbn [pred].
    rewrite (sum_eq _
      (fun k => cos (INR k * phase + (phase + offset)) * modulus ^ k * g (t - k)%nat * modulus)).
    2: { intros k _. replace (INR (S k) * phase + offset) with (INR k * phase + (phase + offset))
           by (rewrite S_INR; ring). cbn [pow Nat.sub]. ring. }
    rewrite <- scal_sum, Ropp_plus_distr, (Ropp_mult_distr_r modulus), <- IH.
    destruct (H (S t)) as [-> _]. cbn [INR]. rewrite Rmult_0_l, Rplus_0_l, cos_plus, sin_plus.
    cbn. unfold Re, Im. ring.
Qed.

Theorem buffer_has_cosine_weights lr modulus phase g x m :
  runs (complex_momentum lr (polar modulus phase)) g x m ->
  forall t, Re (m (S t)) = cosine_weighted_sum modulus phase g t.
Proof.
  intros H t. apply complex_momentum_is_simcm in H.
  pose proof (turned_buffer _ _ _ _ _ _ H t 0) as E.
  rewrite cos_0, sin_0, Rmult_1_l, Rmult_0_l, Rminus_0_r in E. rewrite E.
  apply (f_equal Ropp), sum_eq. intros k _. now rewrite Rplus_0_r.
Qed.

Theorem complex_step_size_shifts_the_cosines size offset modulus phase g x m :
  runs (complex_momentum (polar size offset) (polar modulus phase)) g x m ->
  forall t, x (S t) =
    x t - size * sum_f_R0 (fun k => cos (INR k * phase + offset) * modulus ^ k * g (t - k)%nat) t.
Proof.
  intros H t. apply complex_momentum_is_simcm in H. unfold Rminus at 1.
  rewrite Ropp_mult_distr_r, <- (turned_buffer _ _ _ _ _ _ H t offset).
  destruct (proj2 H t) as [_ ->]. unfold polar. unfold_complex. ring.
Qed.

(** * A real momentum *)

Theorem real_complex_momentum_is_heavy_ball (lr : C) (beta : R) g x m :
  runs (complex_momentum lr (RtoC beta)) g x m ->
  runs (heavy_ball (Re lr) beta) g x (fun t => - Re (m t)) /\ forall t, Im (m t) = 0.
Proof.
  intros H. apply complex_momentum_is_simcm in H as [Hzero H].
  assert (Hreal : forall t, Im (m t) = 0).
  { induction t as [|t IH]; [now rewrite Hzero|]. destruct (H t) as [-> _].
    unfold_complex. rewrite IH. ring. }
  split; [|exact Hreal]. apply heavy_ball_is_sgdm. split; [rewrite Hzero; cbn; ring|].
  intros t. destruct (H t) as [Hm ->]. specialize (Hreal (S t)).
  split; [rewrite Hm|]; unfold_complex; [|rewrite Hreal]; ring.
Qed.

(** * The cubic *)

(* The amplitudes of the parameter and of the buffer's two parts along an eigenvector. The step
   takes a real part, so it is not linear over C in the buffer: each part needs its own. *)
Definition amplitudes := (C * C * C)%type.

(* The generated step on a mode whose gradient is lambda times its parameter, extended to complex
   amplitudes by running it on their real parts and on their imaginary parts. *)
Definition mode_step (lr beta lambda : C) (t : nat) '((x, p, q) : amplitudes) : amplitudes :=
  let on part :=
    step (complex_momentum lr beta) t (part x) (part (lambda * x)%C) (part p, part q) in
  ((fst (on Re), fst (on Im)),
   (Re (snd (on Re)), Re (snd (on Im))),
   (Im (snd (on Re)), Im (snd (on Im)))).

Fixpoint mode_run (lr beta lambda start : C) (t : nat) : amplitudes :=
  match t with
  | O => (start, RtoC 0, RtoC 0)
  | S k => mode_step lr beta lambda t (mode_run lr beta lambda start k)
  end.

Definition along (v : C) '((x, p, q) : amplitudes) : R * C :=
  (Re (x * v)%C, (Re (p * v)%C, Re (q * v)%C)).

Lemma mode_step_is lr beta lambda t x p q :
  mode_step lr beta lambda t (x, p, q) =
    let p' := (Re beta * p - Im beta * q - lambda * x)%C in
    let q' := (Im beta * p + Re beta * q)%C in
    ((x + Re lr * p' - Im lr * q')%C, p', q').
Proof.
  unfold mode_step. rewrite !complex_momentum_step_is. unfold_complex. split_pairs; ring.
Qed.

Theorem complex_momentum_moves_a_mode_by_mode_step n J lr beta lambda v start :
  (forall i, (i < n)%nat -> complex_times n J v i = (lambda * v i)%C) ->
  forall t i, (i < n)%nat ->
    descend (complex_momentum lr beta) (times n J) (fun j => Re (start * v j)%C) t i
    = along (v i) (mode_run lr beta lambda start t).
Proof.
  intros Hv. induction t as [|t IH]; intros i Hi.
  - cbn. unfold_complex. split_pairs; ring.
  - cbn [descend mode_run]. destruct (mode_run lr beta lambda start t) as [[x p] q].
    replace (times n J _ i) with (Re (x * (lambda * v i))%C).
    2: { rewrite <- Hv, <- (complex_times_scaled n J x v (fun j => x * v j)%C) by auto.
         apply dot_ext. intros j Hj. now rewrite IH. }
    rewrite IH, mode_step_is, complex_momentum_step_is by assumption.
    unfold along. unfold_complex. split_pairs; ring.
Qed.

Local Open Scope C_scope.

(* det (z I - M), where the columns of M are the images of the unit vectors under f. *)
Definition characteristic_polynomial (f : amplitudes -> amplitudes) (z : C) : C :=
  let '(m11, m21, m31) := f (RtoC 1, RtoC 0, RtoC 0) in
  let '(m12, m22, m32) := f (RtoC 0, RtoC 1, RtoC 0) in
  let '(m13, m23, m33) := f (RtoC 0, RtoC 0, RtoC 1) in
  (z - m11) * ((z - m22) * (z - m33) - m23 * m32)
  - m12 * (m21 * (z - m33) + m23 * m31)
  - m13 * (m21 * m32 + (z - m22) * m31).

Definition combine (c : C) '((x, p, q) : amplitudes) '((x', p', q') : amplitudes) : amplitudes :=
  (c * x + x', c * p + p', c * q + q').

Theorem mode_step_is_linear lr beta lambda t c u w :
  mode_step lr beta lambda t (combine c u w)
  = combine c (mode_step lr beta lambda t u) (mode_step lr beta lambda t w).
Proof.
  destruct u as [[x p] q], w as [[x' p'] q']. cbn [combine]. rewrite !mode_step_is.
  cbv [combine]. split_pairs; ring.
Qed.

Theorem cubic_is_the_characteristic_polynomial lr beta lambda t z :
  characteristic_polynomial (mode_step lr beta lambda t) z
  = complex_momentum_cubic lr beta lambda z.
Proof.
  unfold characteristic_polynomial, complex_momentum_cubic. rewrite !mode_step_is. cbv zeta.
  replace ((z - 1) * (z - beta) * (z - Cconj beta))
    with ((z - 1) * ((z - Re beta) * (z - Re beta) + Im beta * Im beta)) by (by_components; ring).
  replace (RtoC (Re (lr * Cconj beta))) with (Re lr * Re beta + Im lr * Im beta)
    by (by_components; ring).
  ring.
Qed.

Theorem cubic_factors_at_a_real_momentum (lr : C) (beta : R) lambda z :
  complex_momentum_cubic lr beta lambda z = (z - beta) * momentum_quadratic beta (Re lr) lambda z.
Proof. unfold complex_momentum_cubic, momentum_quadratic. by_components; ring. Qed.
