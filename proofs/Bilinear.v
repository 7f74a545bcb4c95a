(* The generated rules on the game min over theta, max over phi, of sigma theta phi. A matrix game
   splits into one such game for each singular value sigma. Buffers start at zero. *)

From Unspiral Require Import Tools Play Conformance.
Local Open Scope R_scope.

(** * Gradient descent *)

Section GradientDescent.
  Variables (sigma lr1 lr2 theta0 phi0 : R).
  Let s := lr1 * lr2 * sigma ^ 2.
  Let game order :=
    Build_game order sigma (gradient_descent lr1) (gradient_descent lr2) theta0 phi0.

  Lemma theta_descends order t :
    theta (game order) (S t) = theta (game order) t - lr1 * (sigma * phi (game order) t).
  Proof. exact (gradient_descent_moves _ _ _ _ (minimiser_runs (game order)) t). Qed.

  Lemma phi_ascends order t :
    phi (game order) (S t) = phi (game order) t - lr2 * (- sigma * theta_seen (game order) t).
  Proof. exact (gradient_descent_moves _ _ _ _ (maximiser_runs (game order)) t). Qed.

  Theorem simultaneous_descent_grows_the_weighted_norm t :
    let G := game Simultaneous in
    lr2 * theta G t ^ 2 + lr1 * phi G t ^ 2 = (1 + s) ^ t * (lr2 * theta0 ^ 2 + lr1 * phi0 ^ 2).
  Proof.
    intros G. apply (geometric (fun t => lr2 * theta G t ^ 2 + lr1 * phi G t ^ 2)). intros k.
    unfold G. rewrite theta_descends, phi_ascends. cbn [theta_seen order_of_play game].
    unfold s. ring.
  Qed.

  Let invariant x y := lr2 * x ^ 2 + lr1 * y ^ 2 - lr1 * lr2 * sigma * x * y.

  Theorem alternating_descent_keeps_an_invariant t :
    let G := game Alternating in invariant (theta G t) (phi G t) = invariant theta0 phi0.
  Proof.
    cbv zeta. induction t as [|t IH]; [reflexivity|]. rewrite <- IH, phi_ascends.
    cbn [theta_seen order_of_play game]. rewrite theta_descends. unfold invariant. ring.
  Qed.

  (* For s < 4 the two bounds hold the orbit in an annulus: it neither escapes nor converges. *)
  Theorem alternating_descent_stays_in_an_annulus t :
    0 < lr1 -> 0 < lr2 -> s < 4 ->
    let G := game Alternating in
    let norm x y := lr2 * x ^ 2 + lr1 * y ^ 2 in
    (4 - s) / 16 * norm theta0 phi0 <= norm (theta G t) (phi G t)
    <= 16 / (4 - s) * norm theta0 phi0.
  Proof.
    intros Hlr1 Hlr2 Hs G norm.
    assert (Hequivalent : forall x y, (4 - s) / 8 * norm x y <= invariant x y <= 2 * norm x y).
    { intros x y. set (cross := lr1 * lr2 * sigma * x * y).
      assert (Hnorm : 0 <= norm x y) by (unfold norm; nra).
      assert (Hs0 : 0 <= s) by (unfold s; apply Rmult_le_pos; nra).
      assert (Hcross : 4 * cross ^ 2 <= s * norm x y ^ 2).
      { replace (s * norm x y ^ 2) with (4 * cross ^ 2 + s * (lr2 * x ^ 2 - lr1 * y ^ 2) ^ 2)
          by (unfold s, norm, cross; ring).
        pose proof (Rmult_le_pos _ _ Hs0 (pow2_ge_0 (lr2 * x ^ 2 - lr1 * y ^ 2))). lra. }
      change (invariant x y) with (norm x y - cross).
      generalize dependent (norm x y). clearbody cross s. intros N HN Hcross.
      assert (Hbound : Rabs cross <= (4 + s) / 8 * N).
      { apply Rsqr_incr_0_var; [|nra]. rewrite <- Rsqr_abs. unfold Rsqr.
        pose proof (pow2_ge_0 ((4 - s) * N)). lra. }
      apply Rcomplements.Rabs_le_between in Hbound. nra. }
    pose proof (Hequivalent (theta G t) (phi G t)) as Hnow. pose proof (Hequivalent theta0 phi0).
    unfold G in *. rewrite alternating_descent_keeps_an_invariant in Hnow. split; [lra|].
    apply Rmult_le_reg_l with (4 - s); [lra|].
    replace ((4 - s) * (16 / (4 - s) * norm theta0 phi0)) with (16 * norm theta0 phi0)
      by (field; lra).
    lra.
  Qed.
End GradientDescent.

Theorem simultaneous_descent_grows_the_norm sigma lr theta0 phi0 t :
  let G := Build_game Simultaneous sigma (gradient_descent lr) (gradient_descent lr) theta0 phi0 in
  theta G t ^ 2 + phi G t ^ 2 = (1 + (lr * sigma) ^ 2) ^ t * (theta0 ^ 2 + phi0 ^ 2).
Proof.
  intros G. apply (geometric (fun t => theta G t ^ 2 + phi G t ^ 2)). intros k.
  unfold G. rewrite theta_descends, phi_ascends. cbn [theta_seen order_of_play]. ring.
Qed.

(** * Two recurrences *)

(* (z - 1)^2 (z - beta1) (z - beta2) + s z^2, with z for the shift by one step. *)
Definition simultaneous_recurrence (beta1 beta2 s : R) (x : nat -> R) : Prop :=
  forall t,
    x (S (S (S (S t)))) =
      (2 + beta1 + beta2) * x (S (S (S t)))
      - (1 + 2 * (beta1 + beta2) + beta1 * beta2 + s) * x (S (S t))
      + (beta1 + beta2 + 2 * beta1 * beta2) * x (S t) - beta1 * beta2 * x t.

(* Multiplying the recurrence by an antisymmetric difference of h and summing by parts gives a
   quadratic form that cannot fall. It starts above zero, so h cannot vanish. At beta1 beta2 = 1
   that form is zero, and a wider difference gives one that is conserved. *)
Lemma impulse_response_does_not_vanish beta1 beta2 s h :
  simultaneous_recurrence beta1 beta2 s h ->
  h 0%nat = 0 -> h 1%nat = 0 -> h 2%nat = 0 -> h 3%nat <> 0 -> ~ is_lim_seq h 0.
Proof.
  intros Hstep H0 H1 H2 H3 Hlimit.
  pose proof (Rsqr_pos_lt _ H3) as Himpulse. unfold Rsqr in Himpulse.
  pose (on (form : R -> R -> R -> R -> R) t :=
    form (h t) (h (S t)) (h (S (S t))) (h (S (S (S t))))).
  destruct (Req_dec (beta1 * beta2) 1) as [Hproduct|Hproduct].
  - pose (conserved a b c d :=
      (a - b + c - d) ^ 2 + s * (a * c + b * d)
      + (beta1 + beta2) * (2 * a * c + 2 * b * d - a * b - a * d - b * c - c * d)).
    apply (growing_from_positive_does_not_vanish (on conserved)); unfold on, conserved.
    + rewrite H0, H1, H2. lra.
    + intros t. rewrite Hstep, (Rmult_assoc 2 beta1), Hproduct. right. ring.
    + polynomial_limit.
  - pose (growing a b c d :=
      (1 - beta1 * beta2) *
      ((1 - beta1 * beta2) * (d ^ 2 - 2 * b * d) - b ^ 2 + (4 + 2 * s) * b * c - 2 * c ^ 2
       - 2 * (beta1 + beta2) * (b - c) ^ 2
       + beta1 * beta2 * (2 * a * (b - d) - 3 * b ^ 2 + 2 * c * (b - c + d)))).
    apply (growing_from_positive_does_not_vanish (on growing)); unfold on.
    + unfold growing. rewrite H0, H1, H2.
      pose proof (Rsqr_pos_lt (1 - beta1 * beta2) ltac:(lra)) as Hgap.
      pose proof (Rmult_lt_0_compat _ _ Hgap Himpulse). unfold Rsqr in *. lra.
    + intros t. pose proof (pow2_ge_0 ((1 - beta1 * beta2) *
        (h (S (S (S (S t)))) - h (S (S (S t))) - h (S (S t)) + h (S t)))) as Hgain.
      unfold growing. rewrite Hstep in *. lra.
    + unfold growing. polynomial_limit.
Qed.

(* The recurrence of z^3 + (s - 3/2) z^2 + 1/2. Its Schur-Cohn form is a sum of squares for
   0 < s < 2, and falls by a square at each step. So that square vanishes, and x is a combination of
   three consecutive values of its root. *)
Lemma alternating_recurrence_vanishes s x :
  0 < s < 2 -> (forall t, x (S (S (S t))) = (3 / 2 - s) * x (S (S t)) - x t / 2) ->
  is_lim_seq x 0.
Proof.
  intros Hs Hstep.
  pose (loss t := 3 * x t + (2 * s - 3) * (2 * x (S t) - x (S (S t)))).
  pose (energy t := loss t ^ 2 +
    2 * s * (s * (x (S t) + x (S (S t))) ^ 2 + 3 * (2 - s) * (x (S t) - x (S (S t))) ^ 2)).
  assert (Hfalls : forall t, energy t - energy (S t) = 3 / 4 * loss t ^ 2).
  { intros t. unfold energy, loss. rewrite Hstep. field. }
  destruct (ex_finite_lim_seq_decr energy 0) as [limit Henergy].
  { intros t. specialize (Hfalls t). nra. }
  { intros t. apply Rplus_le_le_0_compat; [apply pow2_ge_0|]. apply Rmult_le_pos; [lra|].
    apply Rplus_le_le_0_compat; (apply Rmult_le_pos; [lra|apply pow2_ge_0]). }
  assert (Hloss : is_lim_seq loss 0).
  { apply vanishes_with_its_square with (fun t => 4 / 3 * (energy t - energy (S t))).
    - intros t. rewrite Hfalls. lra.
    - clearbody energy. polynomial_limit. }
  apply is_lim_seq_ext with (fun t => / (8 * s * s * (s - 2)) *
    ((4 * s * s - 10 * s + 3) * loss t - (2 * s - 3) * (2 * s * s - 5 * s + 1) * loss (S t)
     - 2 * (s - 1) * (2 * s - 3) * loss (S (S t)))).
  - intros t. unfold loss. rewrite !Hstep. field. lra.
  - clearbody loss. polynomial_limit.
Qed.

(** * Momentum *)

Section Momentum.
  Variables (sigma lr1 lr2 : R).
  Let s := lr1 * lr2 * sigma ^ 2.
  Let game order beta1 beta2 :=
    Build_game order sigma (heavy_ball lr1 beta1) (heavy_ball lr2 beta2).

  Lemma both_follow_polyak order beta1 beta2 theta0 phi0 :
    let G := game order beta1 beta2 theta0 phi0 in
    polyak lr1 beta1 (fun t => sigma * phi G t) (theta G) /\
    polyak lr2 beta2 (fun t => - sigma * theta_seen G t) (phi G).
  Proof.
    intros G. split; eapply heavy_ball_follows_polyak;
      [exact (minimiser_runs G) | exact (maximiser_runs G)].
  Qed.

  (* From a start on the theta axis, theta's velocity is the impulse response. So theta has no limit
     at all, zero or other. *)
  Theorem simultaneous_momentum_never_converges beta1 beta2 theta0 :
    s <> 0 -> theta0 <> 0 ->
    forall limit : R, ~ is_lim_seq (theta (game Simultaneous beta1 beta2 theta0 0)) limit.
  Proof.
    intros Hs Htheta0 limit Hlimit.
    destruct (both_follow_polyak Simultaneous beta1 beta2 theta0 0) as [Hx Hy].
    cbn [theta_seen order_of_play game] in Hy. set (G := game _ _ _ _ _) in *.
    assert (Hx0 : theta G O = theta0) by reflexivity. assert (Hy0 : phi G O = 0) by reflexivity.
    clearbody G. unfold polyak in Hx, Hy.
    pose (padded t := theta G (pred (pred t))).
    assert (Hpadded : simultaneous_recurrence beta1 beta2 s padded).
    { intros [|t]; unfold padded, s; cbn [pred].
      - rewrite (Hx 1%nat), Hy, Hx. cbn [pred]. rewrite Hy0. ring.
      - rewrite (Hx (S (S t))), (Hy (S t)). cbn [pred].
        rewrite (Hx (S t)), (Hx t). cbn [pred]. ring. }
    assert (Hrest : theta G 1 = theta0) by (rewrite Hx; cbn [pred]; rewrite Hx0, Hy0; ring).
    apply (impulse_response_does_not_vanish beta1 beta2 s (fun t => padded (S t) - padded t)).
    - intros t. rewrite (Hpadded (S t)), (Hpadded t). ring.
    - unfold padded. cbn [pred]. ring.
    - unfold padded. cbn [pred]. ring.
    - unfold padded. cbn [pred]. lra.
    - rewrite Hpadded. unfold padded. cbn [pred]. rewrite Hrest, Hx0.
      pose proof (Rmult_integral_contrapositive_currified _ _ Hs Htheta0). lra.
    - assert (is_lim_seq padded limit)
        by now apply (limit_previous (fun t => theta G (pred t))), limit_previous.
      clearbody padded. polynomial_limit.
  Qed.

  Theorem alternating_negative_momentum_converges theta0 phi0 :
    0 < s < 2 ->
    let G := game Alternating (- 1 / 2) 0 theta0 phi0 in
    is_lim_seq (theta G) 0 /\ is_lim_seq (phi G) 0.
  Proof.
    intros Hs G. destruct (both_follow_polyak Alternating (- 1 / 2) 0 theta0 phi0) as [Hx Hy].
    cbn [theta_seen order_of_play game] in Hy. fold G in Hx, Hy. clearbody G.
    unfold polyak in Hx, Hy.
    split; apply (alternating_recurrence_vanishes s _ Hs); intros t; unfold s.
    - rewrite (Hx (S (S t))), (Hy (S t)), (Hx (S t)). cbn [pred]. field.
    - rewrite (Hy (S (S t))), (Hx (S (S t))), (Hy (S t)), (Hy t). cbn [pred]. field.
  Qed.
End Momentum.
