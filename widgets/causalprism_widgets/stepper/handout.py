"""A whole walkthrough as one HTML file, for a class to read or print."""

from causalprism.mixtures.solve import solve
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import walk
from causalprism.progress import Progress, part, silent
from causalprism_widgets import graphs
from causalprism_widgets.pages import page
from causalprism_widgets.stepper.views import StepViews


def handout(problem: Problem, *, progress: Progress = silent) -> str:
    """The problem and every step of its recovery, as a page that opens offline."""
    walkthrough = walk(problem, progress=part(progress, 0, 0.1))
    views, observations = StepViews(walkthrough, problem), walkthrough.observations
    estimate = solve(observations, progress=part(progress, 0.1, 0.3)) if observations else None
    steps = []
    for place in range(len(walkthrough.steps)):
        progress(0.3 + 0.7 * place / len(walkthrough.steps), f"Writing step {place + 1}")
        steps.append(views.render(place, estimate=estimate))
    graph = graphs.drawing(problem.positions, problem.network.edges)
    return page("stepper/handout.html", title=problem.title, views=views, graph=graph, steps=steps)
